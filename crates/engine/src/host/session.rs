//! What a graph keeps of its host's session.

use std::any::Any;
use std::sync::{Arc, Weak};

use datafusion::catalog::{CatalogProvider, CatalogProviderList};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionContext;

use super::CypherFunction;

/// The host's state, but for the parts that lead to a graph. Each graph would else keep alive those that were attached
/// before it and, through a view over `cypher()`, itself.
pub(crate) fn guest_state(host: &SessionContext) -> SessionState {
    let state = host.state();
    let catalogs = Arc::new(WeakCatalogs(Arc::downgrade(state.catalog_list())));
    let config = state.config().clone().with_create_default_catalog_and_schema(false);
    let mut builder = SessionStateBuilder::new_from_existing(state).with_session_id(host.session_id());
    if let Some(functions) = builder.table_functions() {
        functions.retain(|_, function| !(function.function().as_ref() as &dyn Any).is::<CypherFunction>());
    }
    builder.with_config(config).with_catalog_list(catalogs).build()
}

/// The host's catalogs, for as long as it has them.
#[derive(Debug)]
struct WeakCatalogs(Weak<dyn CatalogProviderList>);

impl CatalogProviderList for WeakCatalogs {
    fn register_catalog(&self, name: String, catalog: Arc<dyn CatalogProvider>) -> Option<Arc<dyn CatalogProvider>> {
        self.0.upgrade()?.register_catalog(name, catalog)
    }

    fn catalog_names(&self) -> Vec<String> {
        self.0.upgrade().map(|catalogs| catalogs.catalog_names()).unwrap_or_default()
    }

    fn catalog(&self, name: &str) -> Option<Arc<dyn CatalogProvider>> {
        self.0.upgrade()?.catalog(name)
    }
}
