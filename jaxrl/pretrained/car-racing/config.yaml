agent: ppo
env: car-racing
env_args:
  continuous: false
  coached: true
network: null
network_args: {}
init_from: null
imitate: null
total_steps: 20000000
seed: 0
seeds: 1
devices: 1
log_every: null
eval_every: null
eval_episodes: 16
eval_max_steps: 10000
checkpoint_seconds: null
keep_every: 1000000
save_replay: true
keep_observations: []
crop_images: [0, 80, 0, 96]
grey_images: true
sharpen_images: 1
edge_thresholds: [50, 150]
shrink_images: 2
frame_stack: 1
conv_channels: [16, 32]
conv_sizes: [4, 4]
conv_strides: [4, 2]
conv_padding: 0
num_envs: 32
num_steps: 64
action_repeat: 3
num_epochs: 2
num_minibatches: 8
sequence_length: 16
hidden_sizes: [128]
activation: relu
initial_std: 0.5
squash_actions: false
learning_rate: 0.001
anneal_learning_rate: true
adam_epsilon: 1.0e-05
max_grad_norm: 0.5
gamma: 0.98
gae_lambda: 0.9
clip_epsilon: 0.2
value_coef: 0.5
entropy_coef: 0.01
normalize_observations: false
normalize_values: true
normalize_advantages: true
lstm_size: 128
lstm_layers: 1
head_size: 0
shared_network: true
learn_std: true
mirror_coef: 0.0
mirror_augmentation: false
imitation_coef: 0.3
