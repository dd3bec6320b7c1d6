# IQN for Atari, with a network small enough for a CPU (Pong unless --env is given)
agent: iqn
env: PongNoFrameskip-v4
total_steps: 400_000
eval_episodes: 4
eval_max_steps: 27_000
eval_epsilon: 0.001
save_replay: false

shrink_images: 2
frame_stack: 4
clip_rewards: true
conv_channels: [16, 32]
conv_sizes: [6, 3]
conv_strides: [3, 2]
hidden_sizes: [128]
head_size: 128
dueling: true
num_action_quantiles: 8

num_envs: 16
num_updates: 3
batch_size: 32
replay_size: 100_000
warmup_steps: 5_000
n_step: 5
prioritized: true
epsilon_steps: 60_000
epsilon_end: 0.01
learning_rate: 5e-4
adam_epsilon: 1e-4
target_rate: 0.005
