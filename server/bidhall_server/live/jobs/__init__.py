"""The work that runs on the course's workers: submitted games, validations and similarity reports."""
