"""Other people's answers: tables, lm-evaluation-harness logs and Plaut et al.'s grades."""
