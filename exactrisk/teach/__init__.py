"""Teaching duality: explanations, exercises, grading and the report."""
