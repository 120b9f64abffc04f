"""The tray icon and the window. All behaviour lives in `mcp_host`."""
