# PPO with convolutions and an LSTM: drives CarRacing with steering, gas and brake
agent: ppo
env: car-racing
env_args:
  continuous: true
  coached: true
  skip_penalty: 20
  skip_limit: 3
  wrong_way_penalty: 1
  patience: 120
  stuck_penalty: 50
total_steps: 6e6
eval_episodes: 16
crop_images: [0, 80, 0, 96]
grey_images: true
sharpen_images: 1
edge_thresholds: [50, 150]
shrink_images: 2
normalize_observations: false
action_repeat: 3
num_envs: 32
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
initial_mean: [0, 0, -1.3] # At the box's centre the brake is half on, and the car crawls.
learning_rate: 1e-3
gamma: 0.98
gae_lambda: 0.9
entropy_coef: 0.002
