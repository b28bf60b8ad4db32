"""The settings of the built-in learners. docs/training.md explains each one."""

from dataclasses import dataclass, field

from gridcore import checks
from gridcore.errors import InputError

# A setting with this metadata is stored only if it is chosen. Runs and sweeps from before it
# existed then stay as they are. Its default must therefore never change; tune it instead.
OPTIONAL = {"peas": "optional"}


@dataclass(frozen=True)
class CommonSettings:
    steps: int = 100_000
    envs: int = 64  # how many are stepped side by side
    rollout: int = 32  # the steps of each env in one round of learning
    gamma: float = 0.95
    learning_rate: float = 1e-3  # at first; it falls to 0 by the last step
    greedy: bool | None = None  # whether the agent always takes its best action; None: try both

    def __post_init__(self) -> None:
        checks.integer("steps", self.steps, least=1)
        checks.integer("envs", self.envs, least=1, most=2**16)
        checks.integer("rollout", self.rollout, least=1, most=2**12)
        checks.probability("gamma", self.gamma)
        checks.probability("learning_rate", self.learning_rate)
        if not isinstance(self.greedy, bool | None):
            raise InputError(f"greedy must be true or false, not {self.greedy!r:.80}")

    @property
    def samples(self) -> bool:
        """Whether the trained agent draws its actions at random, as it did in training."""
        return self.greedy is False


@dataclass(frozen=True)
class TableSettings(CommonSettings):
    learning_rate: float = 0.2
    epsilon: float = 0.05  # the probability of a random action, in the second half of training
    initial_value: float = 0.0  # of every action; an optimistic one favours those not yet tried
    constant_epsilon: bool = False  # whether it holds from the first step, and does not fall from 1
    constant_learning_rate: bool = False  # whether it holds to the last step

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.probability("epsilon", self.epsilon)
        checks.number("initial_value", self.initial_value)


@dataclass(frozen=True)
class NetworkSettings(CommonSettings):
    memory: bool = False  # whether the network also reads a map that is drawn from bumps
    frames: int = 1  # the network reads this many of the latest observations
    last_action: bool = field(default=False, metadata=OPTIONAL)  # whether each has its action
    feedback: bool = False  # whether each comes with the action and the reward that led to it
    width: int = 64  # the units in each of two hidden layers
    reward_scale: float = 1.0  # the learner sees each reward times this
    stagger: bool = True  # whether random steps first put the envs' episodes out of phase

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("frames", self.frames, least=1, most=2**8)
        checks.integer("width", self.width, least=1, most=2**11)
        if not checks.number("reward_scale", self.reward_scale) > 0:
            raise InputError("reward_scale must be above 0")


@dataclass(frozen=True)
class ActorCriticSettings(NetworkSettings):
    entropy: float = 0.01  # the weight of the entropy bonus at first; it falls to 0
    gae_lambda: float = 0.9
    vf_coef: float = field(default=0.5, metadata=OPTIONAL)  # the weight of the critic's loss

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.probability("entropy", self.entropy)
        checks.probability("gae_lambda", self.gae_lambda)
        if checks.number("vf_coef", self.vf_coef) < 0:
            raise InputError("vf_coef must be 0 or more")


@dataclass(frozen=True)
class MinibatchSettings(NetworkSettings):
    batch: int = 256  # the steps in a minibatch
    epochs: int = 4  # for each rollout: PPO's passes over it, or DQN's minibatches

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("batch", self.batch, least=1, most=2**20)
        checks.integer("epochs", self.epochs, least=1, most=2**10)


@dataclass(frozen=True)
class PPOSettings(ActorCriticSettings, MinibatchSettings):
    clip_range: float = field(default=0.2, metadata=OPTIONAL)  # of the probability ratio, about 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not checks.number("clip_range", self.clip_range) > 0:
            raise InputError("clip_range must be above 0")
        if min(self.batch, self.envs * self.rollout) < 2:
            raise InputError("PPO needs a batch, and envs × rollout, of 2 or more")


@dataclass(frozen=True)
class FeedForwardPPOSettings(PPOSettings):
    egocentric: bool = False  # with memory: whether one network judges each move in turn
    mask_walls: bool = False  # if egocentric: whether moves into the map's walls are masked
    mask_suck: bool = False  # if egocentric: whether Suck is masked where no dirt is sensed

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.egocentric and not self.memory:
            raise InputError("egocentric needs memory")


@dataclass(frozen=True)
class RecurrentPPOSettings(PPOSettings):
    shared_lstm: bool = False  # whether the actor and the critic have one LSTM, or one each


@dataclass(frozen=True)
class DQNSettings(MinibatchSettings):
    epsilon: float = 0.05  # the probability of a random action, in the second half of training

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.probability("epsilon", self.epsilon)
