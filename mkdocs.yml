site_name: peas-gym
use_directory_urls: false # so that the site also opens from a folder

theme:
  font: false # no request leaves the reader's machine
  features: [navigation.sections, navigation.footer, content.code.copy]

nav:
  - index.md
  - Start:
      - Students: student.md
      - Teachers: teacher.md
      - Researchers: researcher.md
      - Textbook exercises: exercises.md
      - glossary.md
  - Worlds: [vacuum.md, maze.md, maps.md, rules.md, tasks.md]
  - Agents: [optima.md, belief.md, extending.md]
  - Planning: [planning.md, models.md, pomdps.md]
  - Learning: [training.md, learners.md, suite.md, suite-tasks.md, sweeps.md, tools.md]
  - Teaching: [algorithms.md, grading.md, kuimaze2.md]
  - Look-up: [commands.md, benchmarks.md, architecture.md]
  - API reference:
      - peas: reference/peas.md
      - agents: reference/agents.md
      - Planners and searches: reference/planning.md
      - Learning: reference/learning.md
      - Envs: reference/worlds.md
      - gridcore: reference/gridcore.md
      - kuimaze2: reference/kuimaze2.md

markdown_extensions: [pymdownx.highlight, pymdownx.superfences, toc: { permalink: true }]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            separate_signature: true
            merge_init_into_class: true
            docstring_section_style: list
