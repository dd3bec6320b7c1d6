# For `jaxrl train dream --config`: more learning from each of a few thousand steps.
env: Pendulum-v1
total_steps: 10_000
num_steps: 8
warmup_steps: 500
num_dreams: 128
gamma: 0.99
