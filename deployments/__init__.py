"""What serves, schedules and distributes the flows."""
