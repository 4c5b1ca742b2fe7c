"""What an activemq.xml says about high availability, and what is wrong with it."""
