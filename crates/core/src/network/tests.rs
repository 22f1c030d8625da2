use super::*;

/// A machine with addresses written `interface address/length speed`.
fn machine(addresses: &[&str]) -> Survey {
    let address = |text: &&str| {
        let words: Vec<&str> = text.split(' ').collect();
        let speed = words.get(2).map_or(0, |speed| speed.parse().unwrap());
        Address { interface: words[0].into(), net: words[1].parse().unwrap(), speed, login: words[0] == "login" }
    };
    Survey { stack: addresses.concat(), addresses: addresses.iter().map(address).collect(), beacon: Some((1, 1)) }
}

/// The interface chosen for each node, when addresses that start with one of `dead` cannot be reached.
fn chosen(surveys: &[Survey], dead: &[&str]) -> Vec<(String, Basis)> {
    let candidates = Candidates::new(&surveys.iter().collect::<Vec<_>>());
    let reach = |address: &SocketAddr| match dead.iter().any(|dead| address.ip().to_string().starts_with(dead)) {
        true => Reach::Failed,
        false => Reach::Reached,
    };
    let probes = (0..surveys.len())
        .map(|node| candidates.probe(node).map_or(Vec::new(), |it| it.addresses.iter().map(reach).collect()));
    let reaches: Vec<Vec<Reach>> = probes.collect();
    let choices = candidates.choose(&reaches.iter().map(Vec::as_slice).collect::<Vec<_>>());
    choices.into_iter().flatten().map(|choice| (choice.address.interface, choice.basis)).collect()
}

fn all(count: usize, interface: &str, basis: Basis) -> Vec<(String, Basis)> {
    vec![(interface.into(), basis); count]
}

fn two_networks() -> Vec<Survey> {
    (1..=3).map(|n| machine(&[&format!("login 10.0.0.{n}/24 1000"), &format!("fast 10.1.0.{n}/24 100000")])).collect()
}

#[test]
fn an_address_on_several_machines_is_dropped_without_a_probe() {
    let surveys =
        [1, 2].map(|n| machine(&["lo 127.0.0.1/8", "docker0 172.17.0.1/16 10000", &format!("eth0 10.0.0.{n}/24")]));
    assert_eq!(Candidates::new(&[&surveys[0], &surveys[1]]).probe(0), None);
    assert_eq!(chosen(&surveys, &[]), all(2, "eth0", Basis::Only));
}

#[test]
fn the_fastest_network_that_works_everywhere_wins() {
    assert_eq!(chosen(&two_networks(), &[]), all(3, "fast", Basis::Tested));
    assert_eq!(chosen(&two_networks(), &["10.1.0.2"]), all(3, "login", Basis::Tested));
}

#[test]
fn behind_firewalls_the_login_network_is_the_guess() {
    assert_eq!(chosen(&two_networks(), &["10."]), all(3, "login", Basis::Guessed));
    let one_firewall = chosen(&two_networks(), &["10.0.0.2", "10.1.0.2"]);
    assert_eq!(
        one_firewall.iter().map(|(_, basis)| *basis).collect::<Vec<_>>(),
        [Basis::Tested, Basis::Guessed, Basis::Tested]
    );
}

#[test]
fn routed_nodes_each_use_what_is_reached() {
    let surveys = [
        machine(&["virbr0 192.168.5.1/24 10000", "eth0 10.1.0.1/24"]),
        machine(&["br0 172.18.0.1/16", "eth0 10.2.0.1/24"]),
    ];
    assert_eq!(chosen(&surveys, &["192.", "172."]), all(2, "eth0", Basis::Tested));
}

#[test]
fn of_two_nics_in_a_subnet_one_is_used_and_ipv4_comes_first() {
    let surveys = [1, 2].map(|n| {
        machine(&[&format!("six fd00::{n}/64 10"), &format!("a 10.0.0.{n}/24 1"), &format!("b 10.0.0.1{n}/24 10")])
    });
    assert_eq!(chosen(&surveys, &[]), all(2, "b", Basis::Tested));
    assert_eq!(chosen(&surveys, &["10."]), all(2, "six", Basis::Tested));
}

#[test]
fn two_names_for_one_machine_keep_its_addresses() {
    let mut surveys = two_networks();
    assert_eq!(chosen(&[surveys[0].clone(), surveys[0].clone()], &[]), []);
    surveys.push(surveys[0].clone());
    assert_eq!(chosen(&surveys, &[]), all(4, "fast", Basis::Tested));
}

#[test]
fn iface_takes_a_name_or_a_subnet() {
    let interface = |iface| named(&two_networks()[0], &iface).map(|choice| choice.address.interface);
    assert_eq!(interface(Iface::Subnet("10.0.0.0/16".parse().unwrap())).as_deref(), Some("login"));
    assert_eq!(interface(Iface::Name("fast".into())).as_deref(), Some("fast"));
    assert_eq!(interface(Iface::Name("fas".into())), None);
}
