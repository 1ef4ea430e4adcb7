from .api.ensembles import boost as boost
from .api.ensembles import forest as forest
from .api.files import load as load
from .api.files import save as save
from .api.gaussian import lda as lda
from .api.gaussian import naive_bayes as naive_bayes
from .api.gaussian import qda as qda
from .api.linear import lm as lm
from .api.neighbours import knn as knn
from .api.optimize import optimize as optimize
from .api.probability import Gaussian as Gaussian
from .api.probability import JointTable as JointTable
from .api.probability import bayes_rule as bayes_rule
from .api.probability import distance_concentration as distance_concentration
from .api.probability import edge_length as edge_length
from .api.probability import fit_gaussian as fit_gaussian
from .api.probability import gaussian as gaussian
from .api.probability import joint_table as joint_table
from .api.results import Result as Result
from .api.svm import svm as svm
from .api.trees import tree as tree
from .messages import DiglotError as DiglotError
from .messages import DiglotWarning as DiglotWarning

__version__: str
