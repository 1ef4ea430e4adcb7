"""What the engine hands to its front ends: named values, reports and figures, as plain data."""
