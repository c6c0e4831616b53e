"""The job behind `store erase`."""
