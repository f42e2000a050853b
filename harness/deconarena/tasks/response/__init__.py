"""The response task: a score for each patient, higher for those who respond to therapy."""
