"""The Activity page: past and running questions, and a box to ask one."""
