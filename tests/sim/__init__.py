"""A simulated Mesos master. It shares no code and no schema with the proxy."""
