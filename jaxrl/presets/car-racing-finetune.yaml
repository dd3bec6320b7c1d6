# Teaches a run of car-racing-continuous, given as --init-from, to keep to the road
agent: ppo
env: car-racing
env_args:
  continuous: true
  coached: true
  grass_penalty: 0.5
  skip_penalty: 40
  skip_limit: 2
  wrong_way_penalty: 1
  patience: 150
  stuck_penalty: 100
  grip: 0.85
total_steps: 12e6
eval_episodes: 16
crop_images: [0, 80, 0, 96]
grey_images: true
sharpen_images: 1
edge_thresholds: [50, 150]
shrink_images: 2
normalize_observations: false
action_repeat: 3
num_envs: 64
num_steps: 64
sequence_length: 16
num_epochs: 2
num_minibatches: 8
conv_channels: [16, 32]
conv_sizes: [4, 4]
conv_strides: [4, 2]
hidden_sizes: [128]
activation: relu
lstm_size: 128
shared_network: true
learning_rate: 3e-4 # Larger steps can make the score collapse.
gamma: 0.985
gae_lambda: 0.95
entropy_coef: 0.002
