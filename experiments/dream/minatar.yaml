# For `jaxrl train dream --config`: a model of MinAtar's images.
env: Breakout-MinAtar
total_steps: 200_000
num_envs: 8
replay_size: 200_000
warmup_steps: 10_000

conv_channels: [16]
conv_sizes: [3]
conv_strides: [1]
depth: 1
context_length: 2
dynamics_size: 64
sequence_length: 4
model_updates: 24
model_batch_size: 16
model_learning_rate: 6e-3

dream_length: 8
recent_steps: 10_000
temperature: 0
hidden_sizes: [128]
activation: relu
num_epochs: 1
learning_rate: 1.5e-3
entropy_coef: 0.1
gamma: 0.97
