"""Planning, running and launching the study's jobs."""
