"""`warn replay`: what a job would have told its readers in past periods."""
