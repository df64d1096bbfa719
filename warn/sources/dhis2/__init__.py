"""Case data and boundaries from a DHIS2 server."""
