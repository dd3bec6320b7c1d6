# PPO with an LSTM, for tasks that need memory (CartPole-v1 unless --env is given)
agent: ppo
env: CartPole-v1
total_steps: 1_000_000
hidden_sizes: [64]
lstm_size: 64
sequence_length: 16
num_minibatches: 8
