"""Pictures and plots of what the views hold."""
