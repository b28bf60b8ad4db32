site_name: peas-gym

theme:
  font: false # no request leaves the reader's machine
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]

extra_css: [theme/tables.css]
extra:
  polyfills: [theme/iframe-worker.js]

nav:
  - Home: index.md
  - Students:
      - install.md
      - Write an agent: student.md
      - Textbook exercises: exercises.md
      - vacuum.md
      - maze.md
      - algorithms.md
      - extending.md
      - glossary.md
  - Teachers:
      - Set and mark an assignment: teacher.md
      - grading.md
      - maps.md
      - rules.md
      - kuimaze2.md
  - Researchers:
      - Score your own learner: researcher.md
      - Learning: [training.md, learners.md, suite.md, suite-tasks.md, sweeps.md, tools.md]
      - Planning: [planning.md, planners.md, models.md, pomdps.md]
      - Scores and optima: [optima.md, belief.md, tasks.md, wrappers.md]
  - Contributors: [architecture.md, benchmarks.md]
  - Reference:
      - commands.md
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
  - offline # so that the site and its search also work from a folder
  - mkdocstrings:
      custom_templates: docs/theme
      handlers:
        python:
          paths: [.]
          options:
            show_root_heading: true
            show_source: false
            separate_signature: true
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false # a second line goes on with the first
