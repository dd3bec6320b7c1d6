# For `jaxrl train dream --config`: genes that are bred in dreams find the way round a wall.
env: trap
total_steps: 40_000

width: 8
depth: 1
num_heads: 1
context_length: 2
dynamics_size: 64
sequence_length: 8
model_learning_rate: 8e-3

warmup_steps: 500
num_dreams: 128
gamma: 0.99
value_limit: 8
entropy_coef: 0.03
genes: bred
