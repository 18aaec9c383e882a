WEIGHTS = [[0.0] * 36] * 4
