"""Running a little of the user's work while planning, to learn what its results depend on."""
