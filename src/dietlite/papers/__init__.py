"""What comes from the two papers: their published figures, and the French one's scores, search and energy meter."""
