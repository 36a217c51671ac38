"""The course's state and rules: teams, competitions, stages and grades. It knows no request or socket."""
