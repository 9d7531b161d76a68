"""What cells hold: ids, times, numbers and stances."""
