"""`yl.check`: run a learner's function on random cases, and name the mistake if there is one."""
