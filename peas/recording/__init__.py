"""Watching and recording: episodes, and planners, searches and tabular learners step by step."""
