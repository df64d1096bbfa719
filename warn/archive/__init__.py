"""The folder of past bulletins, which a web server can publish."""
