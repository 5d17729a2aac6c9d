pub mod memory;
pub mod role;
pub mod size;

#[cfg(test)]
mod oracle;
