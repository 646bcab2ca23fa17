"""Plans, runs and resumes jobs, and stores their results in run folders."""
