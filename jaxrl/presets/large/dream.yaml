# Real steps stay few: the room goes to a larger model, and to many more dreams.
eval_episodes: 128
width: 128
num_heads: 4
dynamics_size: 512
model_batch_size: 256
model_learning_rate: 1e-3
num_dreams: 4096
hidden_sizes: [256, 256]
learning_rate: 1e-3
