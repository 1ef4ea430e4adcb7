"""R's formula language: from a formula and a data frame to a design matrix, and the record of how."""
