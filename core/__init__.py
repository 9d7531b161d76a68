"""What every other package stands on: errors, settings, parallel work and caches."""
