"""A regular package, or the `tests` package that textstat installs would shadow this one."""
