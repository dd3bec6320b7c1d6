"""DQN and IQN: two losses around one loop."""
