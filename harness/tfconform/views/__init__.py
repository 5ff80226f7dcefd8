"""Every view of a run, rendered from its results alone."""

from tfconform.views.folder import claim_folder, write_partial, write_report
from tfconform.views.terminal import show_summary

__all__ = ["claim_folder", "show_summary", "write_partial", "write_report"]
