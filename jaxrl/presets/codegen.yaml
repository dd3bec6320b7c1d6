# Double, dueling DQN that writes Python, taught on generated problems
agent: dqn
env: codegen
env_args: {reward: sparse}
network: jaxrl:CodeNetwork
total_steps: 2.5e6
eval_episodes: 256

normalize_observations: false
dueling: true
teacher_rate: 0.85
teacher_coef: 0.1
teacher_temperature: 0.02

num_envs: 16
num_steps: 8
num_updates: 1
batch_size: 256
replay_size: 20_000
warmup_steps: 2_000
epsilon_end: 0.01
gamma: 0.9
learning_rate: 2e-3
max_grad_norm: 1
adam_epsilon: 1e-7
