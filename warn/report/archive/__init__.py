"""The folder that holds a job's site and its past bulletins. It opens from disk, and any web server can publish it."""
