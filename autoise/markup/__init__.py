"""The notations that every kind of report is written in. Users' text stays text in each."""
