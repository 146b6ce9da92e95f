//! One way in for the command line, Python and the page: a job, its operands and its options.

mod answer;
mod command;
#[cfg(feature = "native")]
mod run;

pub use self::answer::Answer;
pub(crate) use self::answer::Body;
pub use self::command::{Command, OptionGroup};
use crate::advice::together::TOGETHER;
use crate::advice::{self, comparison};
use crate::deployment::Folder;
use crate::error::{Result, usage};
use crate::explain::Servers;
use crate::hardware::Catalog;
use crate::hardware::options::{AUTO, GPU};
use crate::load::request::{DIMENSION_OPTIONS, ModelRequest};
use crate::model::Model;
use crate::options::Options;
use crate::query::Query;
use crate::report::json::{Report, SCHEMA};
use crate::report::view::{gpus, inspect};
use crate::{explain, recommend, rules, training};

/// Sizes a model for each quantization and context of the query, on each of its rigs.
///
/// # Errors
/// If the query names something unknown, or something that its engine cannot do with this model.
pub fn estimate(model: &Model, query: &Query) -> Result<Report> {
    Ok(Report::from(&advice::advise(model, query)?))
}

/// Anything that the command can be asked: a job, what follows it, and options by their long names.
///
/// [`run`](Self::run) reads the models and answers. A program that reads or keeps models itself
/// asks which [`models`](Self::models) are needed, and gives them to [`answer`](Self::answer).
#[derive(Clone)]
pub struct Request {
    command: Command,
    pub(crate) operands: Vec<String>,
    pub(crate) options: Options,
}

impl Request {
    /// A job with no operands, and the default of every option.
    pub fn new(command: Command) -> Self {
        Self { command, operands: Vec::new(), options: Options::default() }
    }

    /// Adds what the command line takes without a flag: a model, a file to check or explain, a word to find.
    #[must_use]
    pub fn operand(mut self, text: &str) -> Self {
        self.operands.push(text.to_owned());
        self
    }

    /// Sets an option, such as `("kv-type", "q8_0")`. A switch takes `true` or `false`, and a list
    /// may be given again. [`Command::options`] describes them all.
    ///
    /// # Errors
    /// If the job has no such option, or the value makes no sense.
    pub fn option(mut self, name: &str, value: impl ToString) -> Result<Self> {
        self.options.add(name, &value.to_string(), &self.command.declared_options())?;
        Ok(self)
    }

    /// The models that [`answer`](Self::answer) needs, in the order in which it takes them.
    ///
    /// # Errors
    /// If the operands do not suit the job.
    pub fn models(&self) -> Result<Vec<ModelRequest>> {
        match self.job() {
            Command::Check | Command::Card | Command::Gpus | Command::Recommend => Ok(Vec::new()),
            Command::Explain => self.servers(&Folder::default())?.models(),
            Command::Estimate if self.operands.len() > 1 => Ok(self.requests(&self.operands)),
            _ => Ok(vec![ModelRequest::typed(self.only_operand()?, &self.options)]),
        }
    }

    /// Answers from models that were read already. It makes no request, and looks at this machine only for `--gpu auto`.
    ///
    /// # Errors
    /// If the options make no sense together or for the model, or the job needs files of its own,
    /// as `check` and `card` do.
    pub fn answer(&self, models: &[&Model], catalog: &Catalog) -> Result<Answer> {
        self.answer_query(&self.query(catalog)?, models, catalog)
    }

    /// As [`answer`](Self::answer), where some of the models could not be read.
    pub(crate) fn answer_read(&self, read: &[Result<&Model>], catalog: &Catalog) -> Result<Answer> {
        let query = self.query(catalog)?;
        if self.command == Command::Explain {
            let folder = Folder::default();
            return Self::explain_read(&self.servers(&folder)?, read, &folder, catalog);
        } else if self.job() != Command::Estimate || read.len() < 2 {
            return self.answer_query(
                &query,
                &read.iter().cloned().collect::<Result<Vec<_>>>()?,
                catalog,
            );
        }
        Ok(Body::Comparison(comparison::compare(read, &query)?).into())
    }

    /// A model that could not be read fails the answer, and the error names its server.
    fn explain_read(
        servers: &Servers,
        read: &[Result<&Model>],
        folder: &Folder,
        catalog: &Catalog,
    ) -> Result<Answer> {
        let requests = servers.models()?;
        let read = read.iter().cloned().zip(servers.originals().zip(&requests));
        let read = read.map(|(model, (server, request))| {
            model.map_err(|it| server.unread(it, request, folder))
        });
        let models: Vec<_> = read.collect::<Result<_>>()?;
        Ok(Body::Explain(explain::explain(servers, &models, catalog)?).into())
    }

    /// The job to do. Asked about a rig and no model, `vram-fit MODEL` recommends models for it.
    fn job(&self) -> Command {
        let names_a_model =
            !self.operands.is_empty() || !self.options.only(DIMENSION_OPTIONS).is_empty();
        if self.command == Command::Estimate && self.options.has(&GPU) && !names_a_model {
            Command::Recommend
        } else {
            self.command
        }
    }

    fn query(&self, catalog: &Catalog) -> Result<Query> {
        let mut options = self.options.clone();
        if self.job() == Command::Recommend {
            if let Some(operand) = self.operands.first() {
                return Err(usage!("recommend takes no model, and was given `{operand}`"));
            }
            // As `vram-fit MODEL`, it may have been given options that it does not take.
            options = Options::checked(options.iter(), &Command::Recommend.declared_options())
                .map_err(|error| error.within("with no model, models are recommended"))?;
            if !options.has(&GPU) {
                options.set(GPU.name(), AUTO);
            }
        }
        let query = Query::from_options(&options, catalog)?;
        // A pasted command has a context of its own.
        if self.command == Command::Explain { Ok(query) } else { query.holding_its_requests() }
    }

    fn answer_query(&self, query: &Query, models: &[&Model], catalog: &Catalog) -> Result<Answer> {
        let body = match (self.job(), models) {
            (Command::Estimate, [model]) if !self.options.is_on(&TOGETHER) => {
                Body::Estimate(advice::advise(model, query)?)
            }
            (Command::Estimate, [_, ..]) => Body::Comparison(comparison::compare(
                &Vec::from_iter(models.iter().copied().map(Ok)),
                query,
            )?),
            (Command::Recommend, more) => {
                Body::Recommend(recommend::recommend(query, more, |_, _| ())?)
            }
            (Command::Hardware, [model]) => {
                Body::Hardware(advice::rigs::shortlist(model, query, catalog)?)
            }
            (Command::Explain, _) => Body::Explain(explain::explain(
                &self.servers(&Folder::default())?,
                models,
                catalog,
            )?),
            (Command::Inspect, [model]) => Body::Inspect(Box::new(inspect::InspectReport {
                schema: SCHEMA,
                found: model.inspect(),
            })),
            (Command::Train, [model]) => Body::Train(training::estimate(model, query)?),
            (Command::Rules, [model]) => Body::Rules(rules::compare(model, query)?),
            (Command::Gpus, _) => {
                Body::Gpus(gpus::GpuList::search(catalog, &self.operands.join(" "))?)
            }
            (Command::Check | Command::Card, _) => {
                return Err(usage!(
                    "{} reads files of its own, and cannot answer from models alone",
                    self.command
                ));
            }
            _ => return Err(usage!("the models given are not those that the request needs")),
        };
        Ok(body.into())
    }

    fn servers(&self, folder: &Folder) -> Result<Servers> {
        Servers::read(&self.operands, &self.options, folder)
    }

    fn requests(&self, names: &[String]) -> Vec<ModelRequest> {
        names.iter().map(|name| ModelRequest::typed(Some(name), &self.options)).collect()
    }

    fn only_operand(&self) -> Result<Option<&str>> {
        match &self.operands[..] {
            [_, second, ..] => {
                Err(usage!("{} takes one model, and `{second}` would be a second", self.command))
            }
            operands => Ok(operands.first().map(String::as_str)),
        }
    }
}
