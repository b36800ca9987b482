"""Cox models and survival metrics."""
