"""One module for each part of the front desk. Importing one registers its routes."""
