"""What the app needs from the operating system: files, sockets, processes and logs."""
