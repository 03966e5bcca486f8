"""The plots of a report. Only this package knows Matplotlib."""
