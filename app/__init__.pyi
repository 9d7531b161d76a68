# The public names. `__init__.py` reads this list, and type checkers do too.

from .briefing import brief as brief
from .core.cluster import Cluster as Cluster
from .core.errors import InputError as InputError
from .core.parallel import parallel_config as parallel_config
from .dynamics.curves.catalogue import compartment_model as compartment_model
from .dynamics.curves.declaration import CompartmentModel as CompartmentModel
from .dynamics.trends.results import Findings as Findings
from .estimators.bursts import bursts as bursts
from .estimators.bursts import find_bursts as find_bursts
from .estimators.cascades import NextUserPredictor as NextUserPredictor
from .estimators.cascades import SizePredictor as SizePredictor
from .estimators.contagion import Contagion as Contagion
from .estimators.curves import CurveFitter as CurveFitter
from .estimators.influence import InfluencePredictor as InfluencePredictor
from .estimators.links import LinkPredictor as LinkPredictor
from .estimators.node2vec import Node2Vec as Node2Vec
from .estimators.trends import TrendForecaster as TrendForecaster
from .features.entropy import renyi_entropy as renyi_entropy
from .features.links.own_feature import Feature as Feature
from .graphs.cascades import read_cascades as read_cascades
from .graphs.intake import read_events as read_events
from .graphs.intake import sample_events as sample_events
from .models.backtest import Backtest as Backtest
from .models.links.rivals import Scorer as Scorer
from .pipeline.studies.comparison import experiment as experiment
from .pipeline.studies.comparison import sweep as sweep
from .pipeline.studies.protocols import benchmark as benchmark
from .ranking import paths as paths
from .ranking import rank as rank
from .reports.page import Page as Page
from .reports.result import Result as Result
from .run import Run as Run

__version__: str
