"""An embeddable early-warning scheduler."""
